"""Summons installs and runs away from its checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
SOURCES = ("libs", "services")
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as it is now, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__py*"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    settings = ("user.name=operator", "user.email=operator@example.com", "commit.gpgsign=false")
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    run(*git, "init", cwd=folder)
    run(*git, "add", ".", cwd=folder)
    run(*git, "commit", "--message", "Snapshot", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, repository, cwd=folder)
    [built] = folder.glob("summons-*.whl")
    return built


def test_the_wheel_holds_every_file_of_every_package(repository, wheel):
    expected = {
        str(path.relative_to(repository / name))
        for name in SOURCES
        for path in (repository / name).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert any(name.endswith(".sql") for name in expected)
    assert packed == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_outside_the_checkout(source, repository, wheel, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python, summons = home / "bin" / "python", home / "bin" / "summons"
    [packages] = home.glob("lib/*/site-packages")
    # This lends the dependencies but not the editable install: .pth files do not nest.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    requirement = {"wheel": wheel, "git": f"git+{repository.as_uri()}"}[source]
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=tmp_path)

    origin = run(python, "-c", "import summons_cli; print(summons_cli.__file__)", cwd=tmp_path)
    assert Path(origin.strip()).is_relative_to(packages)
    assert str(CHECKOUT / "libs") not in run(python, "-m", "site", cwd=tmp_path)

    assert "check" in run(summons, "--help", cwd=tmp_path)
    config = tmp_path / "summons.toml"
    config.write_text('[agents.main]\npersona = "Brief."\n')
    run(summons, "check", config, cwd=tmp_path)
    config.write_text('[agents.main]\npersonna = "Brief."\n')
    refusal = subprocess.run([summons, "check", config], capture_output=True, text=True)
    assert refusal.returncode != 0
    assert "personna" in refusal.stdout + refusal.stderr
