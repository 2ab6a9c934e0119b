import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import settings

from helpers.projects import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """No test reads or fills the user's download cache."""
    monkeypatch.setenv("GOLDILEX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(tmp_path):
    """Yield a directory and the loopback URL that serves it."""
    directory = tmp_path / "served"
    directory.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield directory, f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("trained"))
    project.run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def project(trained, tmp_path):
    """A copy of the trained project that a test may modify."""
    return Project(shutil.copytree(trained.directory, tmp_path / "a project"))


@pytest.fixture
def fresh(tmp_path):
    return Project.create(tmp_path / "fresh")
