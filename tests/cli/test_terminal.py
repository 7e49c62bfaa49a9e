import gzip

import pytest

from pocketron import InputError, limits
from pocketron.cli.terminal import read_export, write_whole


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_export_is_read_up_to_the_limit_and_no_further(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 2 * limits.MIB)
    file, data = tmp_path / "export", bytes(2 * limits.MIB)
    file.write_bytes(pack(data))
    assert read_export(str(file)) == data
    file.write_bytes(pack(5 * data)[:-4])  # reading to its end would find it cut short
    with pytest.raises(InputError, match="over the limit of 2 MiB"):
        read_export(str(file))


def test_a_private_file_stays_private_when_it_is_written_again(tmp_path):
    (file := tmp_path / "export").touch(0o600)
    write_whole(file, b"new")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new", 0o600)
