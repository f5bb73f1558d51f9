"""What `run` leaves behind when it is cut short, mostly as a real process."""

import signal
import subprocess
import sys

import pytest

from fuzzylang.base.progress import progress
from fuzzylang.tables.opening import CHUNK_BYTES

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")
resource = pytest.importorskip("resource")

HEADER, ROW = b"temp,season\n", b"1.5,summer\n"
ROWS = ROW * (4 * CHUNK_BYTES // len(ROW))


def start(*arguments, **options):
    # Under `cap_files`, Python would leave cut-off bytecode that breaks later imports.
    command = [sys.executable, "-B", "-m", "fuzzylang", "run", *arguments]
    return subprocess.Popen(command, **{"stderr": subprocess.PIPE, **options})


def cap_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def drafts(folder):
    return list(folder.glob(".*.tmp"))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_bad_row_in_mid_run(cli, rules, saved, small_blocks, name):
    out = saved("precious", name)
    result = cli("run", rules, saved(HEADER + ROW * 500 + b"hot,summer\n"), "-o", out)
    assert result.exit_code == 2
    assert "line 502, column `temp`" in result.stderr
    assert out.read_text() == "precious"
    assert not drafts(out.parent)


def test_the_data_is_never_replaced(cli, rules, saved):
    data = saved(HEADER + ROW)
    assert cli("run", rules, data, "-o", data).exit_code == 2
    assert data.read_bytes() == HEADER + ROW


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (signal.SIGKILL, -9),
        (signal.SIGTERM, 143),
        (signal.SIGINT, 130),
        (signal.SIGHUP, 129),
        (signal.SIGQUIT, 131),
    ],
)
def test_a_signal_in_mid_run(rules, saved, sent, status):
    out = saved("precious", "out.csv")

    def heed_interrupts():  # a background job inherits an order to ignore them
        for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    with start(rules, "-", "-o", out, stdin=subprocess.PIPE, preexec_fn=heed_interrupts) as process:
        process.stdin.write(HEADER + ROWS)  # returns once most of it is read, and so written
        process.stdin.flush()
        process.send_signal(sent)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == status
    assert out.read_text() == "precious"
    assert sent == signal.SIGKILL or not drafts(out.parent)


def test_a_run_under_nohup_outlives_its_terminal(rules, tmp_path):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    out = tmp_path / "out.csv"
    with start(rules, "-", "-o", out, stdin=subprocess.PIPE, preexec_fn=nohup) as process:
        process.stdin.write(HEADER + ROWS)
        process.send_signal(signal.SIGHUP)
        process.communicate(timeout=60)
    assert process.returncode == 0
    assert out.read_bytes().count(b"\n") == (HEADER + ROWS).count(b"\n")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_disk_that_fills_up(rules, saved, name):
    out = saved("precious", name)
    data = saved("temp,season\n" + "".join(f"{i / 7},summer\n" for i in range(3000)))

    process = start(rules, data, "-o", out, preexec_fn=cap_files)
    assert process.communicate(timeout=60)[1].decode() == f"{out}: error: file too large\n"
    assert process.returncode == 2
    assert out.read_text() == "precious"
    assert not drafts(out.parent)


def test_standard_output_is_never_cut_short_in_silence(rules, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # a write can then succeed in part
    with open(tmp_path / "out.csv", "wb") as out:
        process = start(rules, saved(HEADER + ROW * 1000), stdout=out, preexec_fn=cap_files)
    assert process.communicate(timeout=60)[1] == b"error: file too large\n"
    assert process.returncode == 2


def test_a_closed_pipe_ends_quietly(rules, saved):
    with start(rules, saved(HEADER + ROWS), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"temp,season,fan\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_the_bar_is_drawn_on_a_terminal_and_wiped(monkeypatch, capsys):
    def work():
        with monkeypatch.context() as patch:
            patch.setattr("tqdm.std.time", lambda: now)
            now = 0
            with progress("run") as advance:
                now = 0.1
                advance(0.01, "too early")
                now = 10
                advance(0.25, "5 rows")

    work()
    assert capsys.readouterr().err == ""
    screen, terminal = pty.openpty()
    with open(terminal, "w", encoding="ascii") as stream, open(screen, "rb") as shown:
        monkeypatch.setattr(sys, "stderr", stream)
        termios.tcsetwinsize(terminal, (24, 80))
        work()
        line = "run  25%|######                  | 00:30 left, 5 rows"
        expected = f"\r{line}\r{' ' * len(line)}\r".encode()
        assert shown.read(len(expected)) == expected
        monkeypatch.undo()
