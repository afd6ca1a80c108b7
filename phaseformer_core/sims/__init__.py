"""Simulators, and the table that finds one by the `kind` in a task file.

Each is imported only when it is asked for, so running a policy imports none.
"""

import re
from importlib import import_module
from typing import Any

from ..errors import InputError

#: The shipped simulators, as `module:Class` within this package.
SIMULATORS = {
    "metaworld": ".metaworld:MetaWorldSimulator",
    "navigation": ".navigation.simulator:NavigationSimulator",
    "pusht": ".pusht.simulator:PushTSimulator",
    "pick_place": ".pick_place.simulator:PickPlaceSimulator",
    "three_picks": ".pick_place.three_picks:ThreePicksSimulator",
    "peg": ".peg.simulator:PegSimulator",
}
_ADAPTER = ".gymnasium:GymnasiumSimulator"
_GYMNASIUM_ID = re.compile(r"(\w+(\.\w+)*:)?[\w./-]+-v\d+")
_CLASS = re.compile(r"\w+(\.\w+)*:\w+")


def import_simulator(kind: object, source: object) -> type[Any]:
    """The subclass of `base.Simulator` that `kind` names. An error names `source`."""
    name = str(kind)
    path = _ADAPTER if _GYMNASIUM_ID.fullmatch(name) else SIMULATORS.get(name)
    if not (path or _CLASS.fullmatch(name)):
        raise InputError(
            f"{source}: `simulator.kind` is `{kind or ''}`; choose from {', '.join(SIMULATORS)}, "
            "or give `module:Class` or a Gymnasium id such as `package:Name-v0`"
        )
    module, _, attribute = (path or name).partition(":")
    try:
        found = getattr(import_module(module, __name__), attribute, None)
    except ImportError as error:
        raise InputError(
            f"{source}: cannot import the `simulator` {name} ({error}); "
            "install it, or add its folder to PYTHONPATH"
        ) from None
    if not (isinstance(found, type) and hasattr(found, "checked_settings")):
        raise InputError(
            f"{source}: `simulator` {name} is not a subclass of "
            "phaseformer_core.sims.base.Simulator; name one that is"
        )
    return found
