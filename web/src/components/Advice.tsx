// The server advises in commands. Where the page can show the same, a link stands in their place.

import { createContext } from "preact";
import { useContext } from "preact/hooks";

export interface Ranking {
  type: string;
  byCaller: boolean;
}

/** The address of a ranking, or null if there is none to go to. */
export const RankingLinkContext = createContext<(ranking: Ranking) => string | null>(() => null);

/** Such as 'pilotlight top -t wall --by caller' or '-t rss', with the quotes. */
const COMMAND = /('(?:pilotlight top )?(?:-t \w+(?: --by caller)?|--by caller)')/;

export function Advice({ text }: { text: string }) {
  const linkOf = useContext(RankingLinkContext);
  const parts = text.split(COMMAND).map((part, at) => {
    if (at % 2 === 0) return part;
    const [type, byCaller] = [/-t (\w+)/.exec(part)?.[1] ?? "", part.includes("--by")];
    const href = linkOf({ type, byCaller });
    const name = `the ${type ? `${type} profile` : "table"}${byCaller ? " by own function" : ""}`;
    return href === null ? (
      part
    ) : (
      <a key={at} href={href}>
        {name}
      </a>
    );
  });
  return <>{parts}</>;
}
