"""Record demonstrations: the recorder, the window and any simulator, in one process."""

import argparse
import shlex
import sys

from ..errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    switch = argparse.BooleanOptionalAction
    add("task", nargs="?", default="", help="a task's name or file (default: that of --robot)")
    add("-o", "--output", required=True, metavar="DEMOS", help="the folder to add episodes to")
    add("--route", default="", metavar="NAME", help="the name of the route that is driven")
    add("--sim", action=switch, help="the simulator or a robot (default: the task's simulator)")
    add("--robot", default="", help="a preset's name or file")
    add("--namespace", default="", help="the robot's namespace")
    add("--viewer", action=switch, help="open the window (default: if there is a display)")
    add("--max-speed", type=float, help="in m/s, of driving from the window")
    add("--no-laser", dest="laser", action="store_false", help="record no scans")
    add("--use-sim-time", action="store_true", help="the robot follows /clock")


def run(arguments: argparse.Namespace) -> None:
    from phaseformer_ros.bringup.composition import composed, keep_to_this_computer
    from phaseformer_ros.bringup.record_graph import RecordOptions, record_graph, task_name
    from phaseformer_ros.nodes.recorder_node import RecorderNode

    from ..settings import convert

    given = {name: getattr(arguments, name) for name in RecordOptions.__struct_fields__}
    if not arguments.task:
        if not arguments.robot:
            raise InputError("nothing to record; give a task, such as wheeled, or --robot")
        given["sim"] = bool(arguments.sim)
    options = convert(given, RecordOptions, "options")
    graph = record_graph(options)
    # A watchdog in this process would die with the window that it watches.
    graph = [spec for spec in graph if spec.executable != "watchdog_node"]
    if graph[0].parameters["sim"]:
        keep_to_this_computer()
    with composed(graph) as process:
        recorder = process.node(RecorderNode)
        if graph[-1].executable == "viewer_node":
            process.nodes[-1].work(process)
        else:
            start = recorder.resolve_service_name("~/start")
            hint = f"No window: drive with any teleop, and call {start}, then save or discard."
            print(hint, "Ctrl-C ends.", file=sys.stderr, flush=True)
            recorder.work(process)
    count = len(recorder.recording)
    print(f"Episodes in {arguments.output}: {count}.")
    if count:
        words = "train", task_name(options), "--demos", arguments.output, "-o", "mine.safetensors"
        print("Next: phaseformer", shlex.join(words))
