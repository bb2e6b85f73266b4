"""The command that starts a server."""

import contextlib
import logging
import pkgutil
from typing import Annotated

from typer import Option

from pregel.cli.invocation import Invocation, app, command
from pregel.cli.options import Mirror


@command(app)
def serve(
    call: Invocation,
    host: Annotated[str | None, Option(help="Beyond loopback, set a token.  [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="0 takes any free port.  [default: 8000]")] = None,
    import_dir: Annotated[str | None, Option(help="The folder or URL that clients may ingest from.")] = None,
    mirror: Mirror = None,
) -> None:
    """Serve the REST API and the web page. Interrupted jobs are resumed.

    $ pregel serve --import-dir ~/dumps
    $ PREGEL_TOKEN=... pregel serve --host 0.0.0.0
    """
    from pregel.settings import load

    settings = load(host=host, port=port, import_dir=import_dir, mirror=mirror, **call.settings)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("pregel").setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt, SystemExit):  # a signal is how a server is meant to end
        pkgutil.resolve_name("pregel.api.server:serve")(settings)
