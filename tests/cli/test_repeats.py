import pytest
import typer

from fbetacut.cli.main import app
from fbetacut.errors import InputError

COMMANDS = typer.main.get_command(app).commands


def parse(name, *words):
    return COMMANDS[name].make_context(name, [*words]).params


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_of_any_command_takes_the_last_of_two_values(name):
    options = [each for each in COMMANDS[name].params if each.param_type_name == "option"]
    for flag in (each.opts[0] for each in options if not (each.multiple or each.is_flag)):
        for words in ([flag, "1", flag, "2"], [f"{flag}=1", flag, "2"]):
            with pytest.raises(InputError, match=f"{flag} is given twice, as '1' and as '2'"):
                parse(name, *words)


def test_lists_the_same_value_and_values_that_look_like_options_pass():
    words = [
        "--drop",
        "a",
        "--drop",
        "b",
        "--target=y",
        "--target",
        "y",
        "--json",
        "--json",
        "--id",
        "--target",
    ]
    given = parse("train", *words)
    assert ([*given["drop"]], given["target"], given["id"]) == (["a", "b"], "y", "--target")
    assert len(parse("up", "--config", "a.yaml", "--config", "b.yaml")["configs"]) == 2


def test_the_refusal_has_status_2_and_writes_nothing(fbetacut, environment, tmp_path):
    words = "train", "l.csv", "--target", "a", "--target", "b", "--json"
    done = fbetacut(*words, env=environment, status=2)
    assert "`fbetacut train` takes one value" in done.json["error"]
    assert [*tmp_path.iterdir()] == []
