"""What the picker, the slash prompt and the interview share. Import it only once there is something to ask."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from prompt_toolkit.application import create_app_session
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output


@contextmanager
def asking() -> Iterator[None]:
    """Draw on stderr, so that stdout holds the result alone. Ctrl-D cancels, as Ctrl-C does."""
    output = create_output(sys.stderr)
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # nothing here needs the cursor's position, and a mute terminal would stall us
    try:
        with create_app_session(output=output):
            yield
    except EOFError:
        raise KeyboardInterrupt from None
