"""What a sandbox sees: its files and its environment."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from roost.features.sandboxes.driver import SandboxError, Spec
from roost.settings import Settings

HOST_RELEASE = "2026"
PROXY_PORT = 3128

ISOLATION = (
    "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup "
    "--disable-userns --uid 1000 --gid 1000 --hostname sandbox --new-session --die-with-parent --as-pid-1"
)
SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32")
# /etc is where a host keeps credentials, so only what programs need in order to run is shown.
ETC = (
    "alternatives ld.so.cache ld.so.conf ld.so.conf.d os-release debian_version mime.types magic protocols "
    "services fonts terminfo locale.alias ImageMagick-* java-*/security java-*/*.cfg ssl/certs ssl/cert.pem "
    "ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem pki/ca-trust/extracted ca-certificates/extracted "
    "crypto-policies"
)
PRIVATE_IN_USR = (
    "etc src home pip.conf ssl/private lib/node_modules/npm/npmrc local/etc local/src local/var "
    "local/pip.conf local/ssl/private local/lib/node_modules/npm/npmrc"
)
NOT_FROM_A_RELEASE = {"proc", "dev", "sys", "tmp", "run", "workspace"}
FILES = {
    "/etc/passwd": "sandbox:x:1000:1000::/workspace:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": "sandbox:x:1000:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}


def environment(spec: Spec) -> dict[str, str]:
    variables = {
        "PATH": "/workspace/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/workspace",
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "PYTHONUNBUFFERED": "1",
        "PIP_BREAK_SYSTEM_PACKAGES": "1",  # the system's are read-only, so pip installs under ~/.local
        "PIP_NO_CACHE_DIR": "1",
        "NPM_CONFIG_PREFIX": "/workspace/.local",
    }
    if spec.proxy:
        url = f"http://127.0.0.1:{PROXY_PORT}"
        proxy = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1"}
        variables |= proxy | {name.lower(): value for name, value in proxy.items()}
        variables["NODE_USE_ENV_PROXY"] = "1"
    return variables


class Layout:
    """Bubblewrap's options. A number stands for that entry of `sources`, which the agent may move."""

    def __init__(self, settings: Settings, spec: Spec) -> None:
        self.options: list[str | int] = [*ISOLATION.split()]
        self.sources: list[str] = []
        self.files = FILES
        self._shown: dict[Path, str] = {}
        if root := settings.sandbox_releases.get(spec.release):
            self._show_release(root.resolve(), spec)
        elif spec.release == HOST_RELEASE:
            self._show_host()
        else:
            raise SandboxError(f"This server has no sandbox release {spec.release!r}.")
        self._hide(_private(settings, spec))
        self.options += ["--proc", "/proc", "--dev", "/dev"]
        for scratch in ("/tmp", "/dev/shm"):
            self.options += ["--size", str(settings.max_sandbox_tmp_bytes), "--tmpfs", scratch]
        self.options += ["--remount-ro", "/dev"]
        self._bind("--bind", spec.home / "workspace", "/workspace")
        for target, source in spec.read_only.items():
            if PurePosixPath(os.path.normpath(f"/{target.lstrip('/')}")).is_relative_to("/workspace"):
                raise SandboxError(f"{target} cannot be shown there: commands control /workspace.")
            self._bind("--ro-bind", source, target)

    def _bind(self, option: str, source: Path, target: str) -> None:
        self.options += [option, len(self.sources), target]
        self.sources.append(str(source.resolve()))

    def _show(self, source: Path, target: str) -> None:
        if source.is_symlink():
            self.options += ["--symlink", str(source.readlink()), target]
        elif source.exists():
            self._bind("--ro-bind", source, target)
            self._shown[source] = target

    def _show_host(self) -> None:
        etc = [path for pattern in ETC.split() for path in Path("/etc").glob(pattern)]
        for path in [*(Path("/", name) for name in SYSTEM), *etc]:
            self._show(path, str(path))

    def _show_release(self, root: Path, spec: Spec) -> None:
        self.files = {}
        covered = NOT_FROM_A_RELEASE | {target.strip("/").partition("/")[0] for target in spec.read_only}
        for path in root.iterdir():
            if path.name not in covered:
                self._show(path, f"/{path.name}")

    def _hide(self, private: Iterator[Path]) -> None:
        hidden: list[Path] = []
        for path in sorted({path.resolve() for path in private if os.path.exists(path)}):  # noqa: PTH110
            for source, target in self._shown.items():
                if path.is_relative_to(source) and not any(map(path.is_relative_to, hidden)):
                    # Bubblewrap could not reach beneath a directory that is closed to the sandbox's user.
                    between = [parent for parent in reversed(path.parents) if source in parent.parents]
                    top = next((p for p in between if not p.stat().st_mode & stat.S_IXOTH), path)
                    hidden.append(top)
                    mount_point = str(target / top.relative_to(source))
                    directory = ["--tmpfs", mount_point, "--remount-ro", mount_point]
                    self.options += directory if top.is_dir() else ["--dev-bind", "/dev/null", mount_point]


def _private(settings: Settings, spec: Spec) -> Iterator[Path]:
    """What must not show even if it lies under a system directory."""
    yield from (Path("/usr", name) for name in PRIVATE_IN_USR.split())
    yield from (settings.data, spec.home)
    yield from filter(None, (settings.mcp_servers, settings.volume_dir, settings.blob_dir))
    own = [Path.cwd(), Path(os.environ.get("HOME", "/")), Path(sys.prefix)]
    shared = {"", "local", "share", *SYSTEM}
    yield from (path for path in own if not shared.issuperset(path.parts[1:]))
