"""Check a live robot without moving it."""

import argparse

from .options import add_json, integer, report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--policy", help="the policy to run; its start is checked too")
    subject.add_argument("--task", help="without a policy (default: the preset's, or wheeled)")
    add("--robot", default="", help="a preset's name or file")
    add("--namespace", default="", help="the robot's namespace")
    add("--use-sim-time", action="store_true", help="the robot follows /clock")
    add("--seconds", type=integer(1, 600), default=3, help="how long to listen (default 3)")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from phaseformer_ros.bringup.composition import node_options
    from phaseformer_ros.bringup.graph import node_scope
    from phaseformer_ros.nodes.doctor import examine

    from ..robot.presets import load_preset, read_preset
    from ..runtime.controller import Controller
    from ..task import load_task

    controller = Controller.load(arguments.policy) if arguments.policy else None
    name = arguments.task or read_preset(arguments.robot).task or "wheeled"
    task = controller.task if controller else load_task(name)
    preset = load_preset(arguments.robot, task)
    scope = node_scope(task, preset, arguments.namespace, False, arguments.use_sim_time)
    options = node_options(scope.node("doctor"))
    findings = examine(task, controller, preset, arguments.seconds, **options)
    ready = not any(finding.level == "fail" for finding in findings)
    facts = {"ready": ready, "checks": [finding._asdict() for finding in findings]}
    lines = [f"{finding.level:<5}{finding.check:<13}{finding.text}" for finding in findings]
    report(arguments, facts, "\n".join(lines))
    return 0 if ready else 1
