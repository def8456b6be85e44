"""pip's way to build conform (PEP 517): `make install` into a scratch folder, packed as a wheel.

The command goes into the wheel as the program itself, so no interpreter starts in front of it.
`backend.py FOLDER` makes a wheel that also holds the libraries: that is `make wheel`.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

VERSION = re.findall(r'CF_VERSION "(.+)"', Path("base/version.h").read_text(encoding="utf-8"))[0]
NAME = f"conform-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: conform
Version: {VERSION}
Summary: Conformance kit for containers of LLM weights
Requires-Python: >=3.10
Requires-Dist: numpy>=1.21
Description-Content-Type: text/markdown

{Path("README.md").read_text(encoding="utf-8")}""".encode()


def run(*command: str | Path) -> None:
    """The command has said what went wrong, and a traceback would only bury that."""
    status = subprocess.run(command).returncode
    if status != 0:
        sys.exit(status)


def lay_out(root: Path) -> None:
    data = root / f"{NAME}.data"
    prefix, package = data / "data", root / "conform"
    build = os.environ.get("BUILD", "build")

    os.environ.setdefault("CFLAGS", "-O2")  # debug information would only be stripped
    run("make", "--silent", "install", f"BUILD={build}", f"DESTDIR={prefix}", "PREFIX=", "LIBDIR=/lib")
    shutil.copytree("python/conform", package, ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    shutil.copy(prefix / "lib/libconform.so", package)
    (prefix / "bin").rename(data / "scripts")
    for for_c_programs in ("lib", "include"):
        shutil.rmtree(prefix / for_c_programs)
    run("strip", "--strip-unneeded", data / "scripts/conform", package / "libconform.so")


def bundle_libraries(root: Path) -> int:
    """Gives the oldest glibc 2.N on which the result runs."""
    data = root / f"{NAME}.data"
    bundle, notices = "packaging/python/bundle-libraries", root / f"{NAME}.dist-info/licenses"

    # Where site-packages lies, seen from bin/, depends on the Python. So each has its own copy.
    run(bundle, data / "scripts/conform", data / "data/lib/conform", "../lib/conform", notices)
    run(bundle, root / "conform/libconform.so", root / "conform/lib", "lib", notices)
    binaries = [data / "scripts/conform", *root.rglob("*.so*")]
    return max(int(minor) for path in binaries for minor in re.findall(rb"GLIBC_2\.(\d+)", path.read_bytes()))


def pack(root: Path, tag: str, folder: str) -> str:
    name = f"{NAME}-{tag}.whl"
    info = root / prepare_metadata_for_build_wheel(str(root))
    record = ""

    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: conform\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    with zipfile.ZipFile(Path(folder, name), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for path in sorted(path for path in root.rglob("*") if path.is_file()):
            digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).rstrip(b"=")
            record += f"{path.relative_to(root)},sha256={digest.decode()},{path.stat().st_size}\n"
            wheel.write(path, path.relative_to(root))
        wheel.writestr(f"{info.name}/RECORD", f"{record}{info.name}/RECORD,,\n")
    return name


def make_wheel(folder: str, bundles: bool) -> str:
    platform = sysconfig.get_platform().replace("-", "_")

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        lay_out(root)
        if bundles:
            platform = platform.replace("linux", f"manylinux_2_{bundle_libraries(root)}")
        return pack(root, f"py3-none-{platform}", folder)


def require_build_tools() -> None:
    if sys.platform != "linux":
        sys.exit("conform runs on Linux only.")
    compiler = (os.environ.get("CC") or "cc").split()[0]
    run("packaging/require-build-tools", compiler, os.environ.get("PKG_CONFIG", "pkg-config"))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    info = Path(metadata_directory, f"{NAME}.dist-info")
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_bytes(METADATA)
    return info.name


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    require_build_tools()  # before pip downloads anything
    return []


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    require_build_tools()
    return make_wheel(wheel_directory, bundles=False)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{NAME}.tar.gz"
    info = tarfile.TarInfo(f"{NAME}/PKG-INFO")
    info.size = len(METADATA)

    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path in subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")[:-1]:
            archive.add(path, f"{NAME}/{path}")
        archive.addfile(info, io.BytesIO(METADATA))
    return name


if __name__ == "__main__":
    print(Path(sys.argv[1], make_wheel(sys.argv[1], bundles=True)))
