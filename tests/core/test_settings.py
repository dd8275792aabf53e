import pytest

from flopwatch.core.errors import UserError
from flopwatch.core.settings import load_settings

TEXT = 'triton = "3.8.0"\nsuite = "kernels.py"\n[configs.flat]\nenv = { AMDGCN_USE_BUFFER_OPS = false }\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_read_alike_however_they_were_saved(tmp_path, encoding):
    (tmp_path / "flopwatch.toml").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "deeper").mkdir()
    settings = load_settings(tmp_path / "deeper")
    assert (settings.triton, settings.suite) == ("3.8.0", str(tmp_path / "kernels.py"))
    assert settings.config("flat").variables == {"AMDGCN_USE_BUFFER_OPS": "0"}


def test_pyproject_holds_them_under_its_tool_table(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.flopwatch]\ntriton-repo = "https://example.invalid/triton"')
    assert load_settings(tmp_path).triton_repo == "https://example.invalid/triton"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('tritn = "3.8.0"', "unknown key 'tritn'. Did you mean 'triton'"),
        ("[configs.a]\nenvs = {}", "unknown key 'configs.a.envs'. Did you mean 'env'"),
        ("floor = '1%'", "Expected `float"),
        ("triton = ", "Cannot read"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, complaint):
    (tmp_path / "flopwatch.toml").write_text(text)
    with pytest.raises(UserError, match=complaint):
        load_settings(tmp_path)
