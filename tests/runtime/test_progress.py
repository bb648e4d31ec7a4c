import pytest

from polyseme.runtime.progress import Progress


@pytest.fixture
def work(monkeypatch):
    """Run a bar through so many seconds of a made-up clock, with a step each second."""
    now = 0
    monkeypatch.setattr("tqdm.std.time", lambda: now)

    def run(progress, seconds):
        nonlocal now
        with progress.bar("Encoding", seconds) as advance:
            for _ in range(seconds):
                now += 1
                advance(1)

    return run


def test_hidden_progress_writes_nothing(work, capsys):
    progress = Progress(shown=False)
    progress.say("Loading")
    work(progress, 100)
    assert capsys.readouterr() == ("", "")


def test_a_quick_step_shows_no_bar(work, capsys):
    progress = Progress(shown=True)
    progress.say("Loading [bold]x")
    with progress.bar("Reading", 1) as advance:
        advance(1)
    assert capsys.readouterr() == ("", "Loading [bold]x\n")


def test_a_bar_goes_to_standard_error_and_is_wiped(work, capsys):
    work(Progress(shown=True), 10)
    out, err = capsys.readouterr()
    *drawn, last = filter(None, err.split("\r"))
    assert out == ""
    assert drawn[4].startswith("Encoding  50%|")
    assert drawn[4].endswith("| 00:05, 00:05 left")
    assert last.isspace()


def test_a_long_job_redraws_about_twice_a_minute(work, capsys):
    work(Progress(shown=True), 10 * 3600)
    assert 1200 <= capsys.readouterr().err.count("Encoding") < 1400
