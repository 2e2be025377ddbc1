"""The seeded part of the fault suite that every test run includes."""

import pytest

from tests.faults import test_files as files
from tests.faults import test_kills as kills
from tests.faults.test_kills import moment_at  # noqa: F401 (a fixture)


@pytest.mark.parametrize(
    ("name", "share"), [("score", 0.8), ("rollback", 0.7), ("rollback", 0.999)]
)
def test_a_killed_command(site, moment_at, name, share):  # noqa: F811
    kills.test_a_killed_command(site, moment_at, name, share, delay=0)


def test_a_kill_after_the_promotion(site):
    kills.test_a_kill_after_the_promotion_costs_neither_the_fit_nor_the_report(site)


def test_a_full_disk(site, mounts):
    files.test_a_full_disk(site, mounts, "rollback", free=0)


def test_an_input_that_changes(site):
    files.test_an_input_that_changes_while_it_is_read(site, "score", "batch.csv", files.overwrite)


def test_a_backup_restores_to_another_folder(site):
    files.test_a_backup_restores_by_the_commands_of_the_manual(site, "an other földer")
