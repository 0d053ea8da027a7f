import resource

import pytest

import ccp


def contents(folder):
    grows = ("runs.jsonl", "ccp-files.txt")
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.name not in grows}


def problem(push):
    return ccp.Problem(N=[[1.0, 0, 0], [0, 1, 0], [0, 0, 1]], r=[-1, push, 0], mu=0.5)


CALLS = {
    "compare": lambda out, n: ccp.compare(problem(n), ["pgs"], out=out),
    "bench": lambda out, n: ccp.bench(problem(n), ["pgs"], out=out),
    "simulate": lambda out, n: ccp.simulate("ball-on-plane", duration=0.01 * n, out=out),
    "figure": lambda out, n: ccp.compare(problem(n), ["pgs"]).figures["residual-time"].save(out / "a.pdf"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_full_disk_leaves_the_earlier_result_whole(name, tmp_path):
    CALLS[name](tmp_path, 1)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            CALLS[name](tmp_path, 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert before and before.items() <= contents(tmp_path).items() and not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("call", [*list(CALLS.values())[:3], lambda out, _: ccp.verify("pgs", out=out)])
def test_a_file_of_the_users_is_refused(call, tmp_path):
    files = [tmp_path / "summary.tex", tmp_path / "series.csv"]
    for file in files:
        file.write_text("mine")
    with pytest.raises(ValueError, match="ccp did not write it"):
        call(tmp_path, 1)
    assert [file.read_text() for file in files] == ["mine", "mine"]
