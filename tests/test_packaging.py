import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
INSTALLED_AS = {
    "flowboard": "flowboard",
    "screens": "flowboard/screens",
    "agents": "flowboard/agents",
    "graphs": "flowboard/graphs",
    "config_examples": "flowboard/examples",
    "docs": "flowboard/manual",
}


def test_the_wheel_holds_the_whole_tree_and_nothing_else(tmp_path):
    tree = tmp_path / "tree"
    for name in INSTALLED_AS:
        shutil.copytree(ROOT / name, tree / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "README.zh-CN.md"):
        shutil.copy(ROOT / name, tree)
    expected = {
        f"{target}/{path.relative_to(tree / name).as_posix()}"
        for name, target in INSTALLED_AS.items()
        for path in (tree / name).rglob("*")
        if path.is_file() and not path.name.startswith(".") and path.suffix != ".svg"
    }
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, tree]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))).decode()
    assert "## Limits" in metadata and "## 局限" in metadata
