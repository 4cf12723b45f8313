import assert from "node:assert/strict";
import { it } from "node:test";
import { eventually, flame, region, rowsOf, settled, withPage } from "./support/browser.js";
import { scratchFile, startServer } from "./support/pilotlight.js";
import { FOLDED } from "./support/profiles.js";

const TOKEN = "a-secret-that-is-long-enough";

export function serverTests() {
  it("asks for a token, says what to do without data, and follows what arrives", async () => {
    const tokenFile = scratchFile("token", TOKEN);
    const server = await startServer(
      "serve",
      "--data",
      scratchFile("empty"),
      "--token-file",
      tokenFile,
      "--write-token-file",
      scratchFile("write-token", `${TOKEN}-to-write`),
    );
    const send = async (service) => {
      const until = Math.floor(Date.now() / 1000);
      const query = new URLSearchParams({
        name: `${service}.cpu`,
        format: "folded",
        from: until - 10,
        until,
      });
      const headers = { authorization: `Bearer ${TOKEN}` };
      const response = await fetch(`${server.url}/ingest?${query}`, {
        method: "POST",
        headers,
        body: FOLDED,
      });
      assert.equal(response.status, 200, await response.text());
    };
    const test = async (page) => {
      const signIn = async (token) => {
        await page.getByLabel("Token").fill(token);
        await page.getByRole("button", { name: "Sign in" }).click();
      };
      const servicesBecome = (names) =>
        eventually(async () =>
          assert.deepEqual(
            (await rowsOf(region(page, "Services"))).map(([name]) => name).sort(),
            names,
          ),
        );
      await signIn("wrong");
      await page.getByText("did not accept that token").waitFor();
      await signIn(`${TOKEN}-to-write`);
      await page.getByText("This token may only write").waitFor();
      await signIn(TOKEN);
      await page.getByText(`pilotlight agent --server ${server.url}`).waitFor();

      await send("first");
      await servicesBecome(["first"]);
      await page.getByRole("button", { name: "Live", pressed: true }).click();
      await page.clock.install();
      await page.getByRole("button", { name: "Live", pressed: false }).click();
      await send("second");
      await page.clock.fastForward(10_000);
      await servicesBecome(["first", "second"]);

      await page.getByRole("button", { name: "Live", pressed: true }).click();
      await page.getByRole("button", { name: "Live", pressed: false }).waitFor();
      await settled(page);
      await page.route("**/catalog?*", (route) => route.fulfill({ status: 503 }), { times: 1 });
      await page.getByRole("button", { name: "Refresh" }).click();
      await page.getByText("Could not refresh").waitFor();
      await servicesBecome(["first", "second"]);

      await send("third");
      await page.getByRole("button", { name: "Time range" }).click();
      await page.getByRole("button", { name: "Last 5 minutes" }).click();
      await servicesBecome(["first", "second", "third"]);

      await send("fourth");
      await page.clock.fastForward(10_000);
      await page.getByRole("link", { name: "Flame graph" }).click();
      await page.getByRole("combobox", { name: "Service" }).selectOption("fourth");
      await flame(page).find("parse");

      // As if the server had been given another token.
      await page.getByRole("button", { name: "Inverted" }).evaluate((button) => {
        sessionStorage.setItem("pilotlight-token", "outdated");
        button.click();
      });
      await signIn(TOKEN);
      await flame(page).find("lex");

      assert(!page.url().includes("secret"));
      await page.getByRole("button", { name: "Sign out" }).click();
      await page.getByRole("heading", { name: "Sign in" }).waitFor();
      assert.equal(await page.getByRole("region").count(), 0);
    };
    await withPage(server.url, test, { refusals: [401, 403, 503], colorScheme: "dark" }).finally(
      server.stop,
    );
  });
}
