import os
import subprocess
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgres_url(folder):
    """Runs Debian's server in the folder, on a socket there."""
    programs = max(Path("/usr/lib/postgresql").iterdir()) / "bin"
    user = "nobody" if os.getuid() == 0 else None
    own = folder / "pg"
    own.mkdir()
    own.chmod(0o777)
    folder.chmod(0o711)

    def run(program, *words):
        command = [programs / program, "-D", own / "data", *words]
        subprocess.run(command, user=user, cwd=own, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
    run("pg_ctl", "-w", "-o", f"-h '' -k {own}", "start")
    try:
        yield f"postgresql:///postgres?host={own}&user=test"
    finally:
        run("pg_ctl", "-m", "immediate", "stop")
