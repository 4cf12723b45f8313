import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { eventually, region, rowsOf, settled, stateOf, withPage } from "./support/browser.js";
import { sendCluster } from "./support/cluster.js";
import { scratchFile, startServer } from "./support/pilotlight.js";

export function kubernetesTests() {
  let server;
  before(async () => {
    server = await startServer("serve", "--data", scratchFile("cluster"));
    await sendCluster(server.url);
  });
  after(() => server.stop());
  const at = (what, view, where, test) =>
    it(what, () =>
      withPage(`${server.url}/#/${view}?range=all&where=${encodeURIComponent(where)}`, test),
    );
  const rowsAre = (page, name, pick, expected) =>
    eventually(async () =>
      assert.deepEqual((await rowsOf(region(page, name))).map(pick), expected),
    );
  const whereIs = (page, where) =>
    eventually(() => assert.equal(stateOf(page).get("where"), where));

  at("shows each workload's use against its requests, and what idles", "home", "", async (page) => {
    await page.getByLabel("$ / core-hour").fill("0.1");
    await page.getByLabel("$ / GiB-hour").fill("0.01");
    await rowsAre(page, "Services", (row) => row, [
      ["prod", "2 cores 50% of 4 cores", "1 GiB 25% of 4 GiB", "$153", "$204"],
      ["worker billing", "1.5 cores 150% of 1 core", "–", "$110", "$0.00"],
      ["api", "0.5 cores 25% of 2 cores", "1 GiB 25% of 4 GiB", "$43.80", "$131"],
      ["standby", "0 0% of 1 core", "–", "$0.00", "$73.00"],
      ["staging", "0.25 cores", "–", "$18.25", "–"],
      ["api", "0.25 cores", "–", "$18.25", "–"],
      ["api", "0.125 cores", "–", "$9.13", "–"],
    ]);
    await page.getByRole("button", { name: "Idle/month" }).click();
    await rowsAre(page, "Services", ([name]) => name, [
      "prod",
      "api",
      "standby",
      "worker billing",
      "staging",
      "api",
      "api",
    ]);
  });

  at("opens each of three services of one name by itself", "home", "", async (page) => {
    const links = region(page, "Services").getByRole("link", { name: "api", exact: true });
    for (const [index, where] of [
      '{namespace="prod", workload="api", service_name="api"}',
      '{namespace="staging", workload="api", service_name="api"}',
      '{namespace="", service_name="api"}',
    ].entries()) {
      await links.nth(index).click();
      await whereIs(page, where);
      await page.goBack();
      await links.first().waitFor();
      await settled(page);
    }
    await region(page, "Timeline").getByRole("link", { name: "staging/api" }).click();
    await whereIs(page, '{namespace="staging", service_name="api"}');
  });

  at("sets no request beside a part of a pod", "home", '{namespace="prod", thread!="x"}', (page) =>
    rowsAre(page, "Services", ([, cpu]) => cpu, ["2 cores", "1.5 cores", "0.5 cores"]),
  );

  at(
    "tells throttling from a busy CPU, in one namespace",
    "service",
    '{service_name="api"}',
    async (page) => {
      const share = ([name, , percent]) => [name, parseFloat(percent)];
      await page.getByRole("link", { name: "(no namespace)" }).waitFor();
      await page.getByRole("link", { name: "prod", exact: true }).click();
      await rowsAre(page, "Working time", share, [
        ["Running", 50],
        ["Throttled by its CPU limit", 40],
        ["Waiting for a busy CPU", 10],
      ]);
      await region(page, "Findings")
        .getByRole("link", { name: /CPU limit\s*prod\/api\s*Its limit/ })
        .waitFor();

      await page.getByRole("combobox", { name: "Namespace" }).selectOption("staging");
      await rowsAre(page, "Working time", share, [
        ["Running", 50],
        ["Waiting for a busy CPU", 50],
      ]);
      await region(page, "Findings").getByText("Nothing stands out").waitFor();
    },
  );

  at(
    "does not guess how much of a thread's wait was throttling",
    "service",
    '{service_name="api", namespace="prod", thread!="x"}',
    (page) =>
      rowsAre(page, "Working time", ([name]) => name, [
        "Running",
        "Waiting for a CPU, or throttled",
      ]),
  );

  at("offers no request as a type", "flame", "", async (page) => {
    const types = page.getByRole("combobox", { name: "Type" }).locator("option");
    assert.deepEqual(await types.allTextContents(), ["cpu", "runqueue"]);
  });
}
