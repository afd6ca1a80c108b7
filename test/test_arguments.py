"""No argument is ignored."""

import pytest

from phaseformer_core import InputError
from phaseformer_core.cli import main
from phaseformer_ros.bringup.launch_arguments import refuse_misspelt, refuse_unknown
from phaseformer_ros.bringup.record_graph import ARGUMENTS


@pytest.mark.parametrize("name", ["max-speed", "maxspeed", "max_sped", "Max_Speed"])
@pytest.mark.parametrize("refuse", [refuse_unknown, refuse_misspelt])
def test_a_mistyped_launch_argument_is_refused(refuse, name):
    with pytest.raises(InputError, match=f"`{name}`; did you mean `max_speed`"):
        refuse(["launch-prefix", name], ARGUMENTS)


@pytest.mark.parametrize("name", ["world", "use_rviz", "use_sim", "robot1", "robot_name", "speed"])
def test_another_files_argument_is_refused_only_where_there_is_no_other_file(name):
    refuse_misspelt([name], ARGUMENTS)
    with pytest.raises(InputError, match=f"unknown launch argument `{name}`"):
        refuse_unknown([name], ARGUMENTS)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("demo pusht max-speed:=0.1", "unknown argument `max-speed:=0.1`"),
        ("demo pusht episodes:=3", "did you mean `--episodes`"),
        ("record wheeled -o demos max_speed:=0.1", "did you mean `--max-speed`"),
        ("record wheeled -o demos --max-sped 0.1", "did you mean `--max-speed`"),
    ],
)
def test_a_command_suggests_its_own_option(capsys, words, expected):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert expected in line
