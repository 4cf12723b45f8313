import { render } from "preact";
import { dropStrayClicks } from "./components/clicks";
import { App } from "./shell/App";

dropStrayClicks();
render(<App />, document.getElementById("app") ?? document.body);
