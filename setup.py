import os
import subprocess
import sys
from glob import glob

from setuptools import find_packages, setup

NAME = "phaseformer_ros"
NODES = [
    "policy",
    "phase_estimator",
    "sim",
    "nav_sim",
    "pusht_sim",
    "recorder",
    "viewer",
    "watchdog",
]
BASELINES = "phaseformer_core.experiments.baselines"
FOLDERS = {
    "launch": "*.launch.py",
    "config/tasks": "*.yaml",
    "config/recipes": "*.yaml",
    "config/robots": "*.yaml",
    "config/studies": "*.yaml",
    "config/budgets": "*.yaml",
    "config/rviz": "*.rviz",
    "resource/policies": "*.safetensors",
}
MESSAGES = ["diagnostic", "geometry", "nav", "sensor", "std", "trajectory", "visualization"]
MUJOCO = "mujoco>=3.3"
# Exact, since sims/metaworld.py sets its private attributes.
METAWORLD = "metaworld==3.1.2; python_version >= '3.11'"
EVERYTHING = [
    "backports.zstd; python_version < '3.14'",
    "charset-normalizer>=3",
    "diffusers>=0.27",
    "h5py",
    "lz4",
    "matplotlib>=3.6",
    "mcap>=1.7",
    "onnx",
    "onnxruntime",
    "pillow",
    "pooch",
    "pyarrow>=15",
    "pyarrow<26; python_version < '3.13'",  # the last for NumPy 1, though later ones install on it
    "pygame",
    "pymunk>=6.6",
    "rosbags>=0.11.9",
    "scipy",
    "scipy<1.18; python_version == '3.12'",  # the last for Jazzy's and Kilted's NumPy
    # For zarr format 3, since zarr 3 does not run on Humble. No ARM wheel suits Humble's NumPy.
    "tensorstore>=0.1.60; platform_machine != 'aarch64' or python_version >= '3.11'",
    "torch>=2.4",
    "tqdm",
    "zarr>=2.16,<3",
]


def numpy_requirement():
    """With ROS sourced, the NumPy that is there: its compiled packages break under a newer one."""
    if "ROS_DISTRO" not in os.environ:
        return "numpy"
    # -I looks past the environment that pip builds in.
    ask = [sys.executable, "-I", "-c", "import numpy; print(numpy.__version__)"]
    version = subprocess.run(ask, capture_output=True, text=True, check=False).stdout.strip()
    return f"numpy=={version}" if version else "numpy"


setup(
    name=NAME,
    version="0.1.0",
    description="Deterministic multimodal behaviour cloning that steers in microseconds.",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["phaseformer_*"]),
    package_data={"": ["py.typed", "*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/{end}")) for folder, end in FOLDERS.items()),
    ],
    install_requires=[
        "msgspec>=0.18",
        "numba>=0.57,!=0.58.0",  # 0.58.0 claims to work on NumPy 1.21, and does not
        numpy_requirement(),
        "packaging>=24.2",  # colcon fails with an older one, once torch has upgraded setuptools
        "ruamel.yaml",
        "safetensors",
    ],
    extras_require={
        "all": EVERYTHING,
        "gymnasium": ["gymnasium>=1.0"],
        "mujoco": [MUJOCO],
        "metaworld": [METAWORLD],
        "ray": ["ray"],
        "ros-wheels": ["ros-rclpy[fastrtps]", "ros-std-srvs", *(f"ros-{m}-msgs" for m in MESSAGES)],
        "test": [
            "gym-pusht",
            "hypothesis>=6.100",
            MUJOCO,
            METAWORLD,
            "mypy>=1.10",
            "pymunk<7",
            "pytest",
            "pytest-xdist",
            "ruff",
        ],
    },
    entry_points={
        "console_scripts": [
            "phaseformer = phaseformer_core.cli:main",
            *(f"{node}_node = {NAME}.nodes.{node}_node:main" for node in NODES),
        ],
        "phaseformer.engines": [f"torch = {BASELINES}.engine:TorchNetwork"],
        "phaseformer.methods": [
            f"act = {BASELINES}.act:Act",
            f"diffusion = {BASELINES}.diffusion:Diffusion",
            f"mip = {BASELINES}.mip:Mip",
            f"streaming_flow = {BASELINES}.streaming_flow:StreamingFlow",
        ],
    },
)
