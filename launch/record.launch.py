"""Records demonstrations in a simulator, or with sim:=false from a robot."""

from phaseformer_ros.bringup.launch_description import describe
from phaseformer_ros.bringup.record_graph import ARGUMENTS, RecordOptions, record_graph


def generate_launch_description():
    return describe(record_graph, RecordOptions, ARGUMENTS)
