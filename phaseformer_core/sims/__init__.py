"""Simulators, and the table that finds one by the `kind` in a task file.

Each is imported only when it is asked for, so running a policy imports none.
"""

import re
from importlib import import_module
from typing import Any

from ..errors import InputError

#: The shipped simulators, as `module:Class` within this package.
SIMULATORS = {
    "navigation": ".navigation.simulator:NavigationSimulator",
    "pusht": ".pusht.simulator:PushTSimulator",
}
_CLASS = re.compile(r"\w+(\.\w+)*:\w+")


def import_simulator(kind: object, source: object) -> type[Any]:
    """The subclass of `base.Simulator` that `kind` names. An error names `source`."""
    name = str(kind)
    if name not in SIMULATORS and not _CLASS.fullmatch(name):
        raise InputError(
            f"{source}: `simulator.kind` is `{name}`; choose from {', '.join(SIMULATORS)}, "
            "or give `module:Class`"
        )
    module, _, attribute = SIMULATORS.get(name, name).partition(":")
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
