"""Start the Prefect server, its UI and the deployments, until Ctrl-C.

While it runs, `train` and `ablate` on the same store use it, and start at once.
"""

import argparse
from pathlib import Path

from ultracker.cli import options, pipeline


def configure(parser: argparse.ArgumentParser) -> None:
    pipeline.add_store(parser)
    parser.add_argument("--port", type=int, default=4200, metavar="N", help="default: 4200")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="beyond loopback, $PREFECT_SERVER_API_AUTH_STRING must hold USER:PASSWORD",
    )
    parser.add_argument(
        "--movies",
        type=Path,
        default=Path("movies"),
        metavar="DIR",
        help="where the films' deployments look for your copies (default: ./movies)",
    )


def run(args: argparse.Namespace) -> None:
    from ultracker.deploy.serving import serve
    from ultracker.storage.layout import Store

    serve(Store.open(args.store), args.host, args.port, args.movies.absolute(), options.say)
