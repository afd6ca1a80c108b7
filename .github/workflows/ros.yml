name: ROS
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        distribution: [jazzy, kilted]
    container: ros:${{ matrix.distribution }}-ros-base
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install system packages
        run: |
          apt-get update
          apt-get install -y python3-venv xvfb xdotool libgl1 libglib2.0-0
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths . --ignore-src
      - name: Run every test, with the launch files under ros2 launch
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          python3 -c "import launch_ros"  # or the launch tests would be skipped
          make test
