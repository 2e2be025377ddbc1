import pytest

from fbetacut.core.base.remedies import reword


def keyword(name):
    return None if name == "json" else f"{name}="


def call(command):
    return f"{command.name}({command.argument}, {dict(command.settings)})"


@pytest.mark.parametrize(
    ("text", "reworded"),
    [
        ("Lower --label-delay or --periods.", "Lower label_delay= or periods=."),
        ("Pass --allow-change 'a b'.", "Pass pool_check.ignore= 'a b'."),
        ("Choose another --out.", "Choose another value for out=."),
        ("Or pass --overwrite (the setting overwrite).", "Or pass overwrite=."),
        ("--json has them all.", "--json has them all."),
        (
            "To overrule: fbetacut promote 3 --model a.b",
            "To overrule: promote(3, {'model': 'a.b'})",
        ),
        ("Until `fbetacut unpin`. Then", "Until unpin(None, {}). Then"),
        ("Upgrade fbetacut now.", "Upgrade fbetacut now."),
    ],
)
def test_flags_and_commands_become_the_readers_own_words(text, reworded):
    assert reword(text, keyword, call) == reworded


@pytest.mark.parametrize("theirs", ["'x --drop'", '"it\'s --drop"', "/a/--drop", "a--drop"])
def test_users_text_stays(theirs):
    text = f"The model's column {theirs} isn't known; use --drop, the job's way."
    assert reword(text, keyword) == text.replace("use --drop", "use drop=")
