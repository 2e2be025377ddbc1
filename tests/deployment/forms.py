"""What a person does in Prefect's UI."""

import re
from pathlib import Path


class Form:
    """A deployment's run form, and then the page of the run that it has started."""

    def __init__(self, page, prefect, deployment):
        self.page, self.prefect, self.root = page, prefect, f"{prefect.address}/v2"
        page.goto(f"{self.root}/deployments/deployment/{prefect.deployment(deployment)['id']}/run")

    def field(self, name):
        label = self.page.locator("label", has_text=re.compile(rf"(^|/ ){name}( \(Optional\))?$"))
        whole = label.locator("xpath=../../..")
        label.wait_for()
        if whole.get_by_role("tab").count():
            whole.get_by_role("tab").first.click()
        return whole.locator("input, textarea")

    def submit(self):
        with self.page.expect_response("**/create_flow_run") as answer:
            self.page.get_by_role("button", name="Submit").click()
        self.run = answer.value.json()["id"]
        self.run_page = f"{self.root}/runs/flow-run/{self.run}"
        return self.run

    def log(self):
        """What the page shows once the run has completed."""
        self.page.goto("about:blank")  # an open page polls and draws, which would slow the run
        assert (state := self.prefect.ending(self.run))["type"] == "COMPLETED", state["message"]
        self.page.goto(self.run_page)
        self.page.get_by_text(re.compile("Oldest to newest|Newest to oldest")).click()  # it is kept
        self.page.get_by_role("option", name="Newest to oldest").click()
        self.page.get_by_text("Finished in state Completed").wait_for()
        text = self.page.get_by_role("tabpanel").inner_text()
        self.page.goto("about:blank")
        return text

    def link(self, name):
        """The address of a link in the run's summary."""
        return self._in_artifact("summary", name).get_attribute("href")

    def download(self, name):
        link = self._in_artifact("download", name)
        with self.page.expect_download() as download:
            link.click()
        return Path(download.value.path()).read_bytes()

    def _in_artifact(self, key, name):
        wanted = {"flow_run_id": {"any_": [self.run]}, "key": {"any_": [key]}}
        [artifact] = self.prefect.call("POST", "artifacts/filter", {"artifacts": wanted})
        self.page.goto(f"{self.root}/artifacts/artifact/{artifact['id']}")
        return self.page.get_by_role("link", name=name)
