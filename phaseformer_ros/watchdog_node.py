"""`python3 -m phaseformer_ros.watchdog_node`: the watchdog from a checkout, with nothing built."""

from .nodes.watchdog_node import main

if __name__ == "__main__":
    raise SystemExit(main())
