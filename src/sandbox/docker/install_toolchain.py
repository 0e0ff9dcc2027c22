"""Installs packages of conda-forge: `install_toolchain.py FOLDER LEFT_OUT PACKAGE...`.

LEFT_OUT says how the names of the dependencies to leave out start, with commas between them.
"""

import asyncio
import os
import pathlib
import re
import shutil
import sys
import tempfile

from rattler import Gateway, RepoDataRecord, VirtualPackage, install, solve
from rattler.exceptions import SolverError

CHANNEL = os.environ.get("ASDLC_CONDA_FORGE") or "conda-forge"


async def resolve(packages: list[str], cache: pathlib.Path) -> list[RepoDataRecord]:
    options = {"gateway": Gateway(cache), "virtual_packages": VirtualPackage.detect()}
    try:
        return await solve([CHANNEL], packages, **options)
    except SolverError:
        # The channel does not have every patch release.
        series = [re.sub(r"(=\d+\.\d+)\.\d+$", r"\1", package) for package in packages]
        return await solve([CHANNEL], series, **options)


async def main(folder: str, left_out: str, *packages: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        cache = pathlib.Path(temporary)
        records = await resolve(list(packages), cache)
        unwanted = tuple(filter(None, left_out.split(",")))
        records = [it for it in records if not it.name.normalized.startswith(unwanted)]
        await install(records, folder, cache_dir=cache / "packages", show_progress=False)
    for manual in ("share/doc", "share/man"):
        shutil.rmtree(os.path.join(folder, manual), ignore_errors=True)


asyncio.run(main(*sys.argv[1:]))
# The library's threads may still be ending, and would crash an interpreter that shuts down.
os._exit(0)
