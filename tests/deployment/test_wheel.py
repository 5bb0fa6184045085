import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_under_one_name_and_opens_an_archive(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    copied = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")]
    source.mkdir()
    for name in copied:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source)
    expected = {
        path.relative_to(source).as_posix().removeprefix("voxseek/")
        for path in source.glob("*/**/*")
        if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == {
            f"voxseek/{name}" for name in expected
        }
        assert wheel.getinfo("voxseek/model/default.npz").file_size <= 15_000_000
        wheel.extractall(installed)

    # -S leaves out the editable install's hook, so only the wheel can supply the package.
    paths = [str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    script = f"import sys; sys.path += {paths!r}; from voxseek.app.cli.main import main; main()"
    command = [
        sys.executable,
        "-S",
        "-P",
        "-c",
        script,
        "keys",
        "create",
        "desk",
        "--data",
        tmp_path / "data",
    ]
    assert subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout.startswith("vox_")
