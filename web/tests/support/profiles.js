// Profiles whose answers are known.

export const HOSTILE = [
  "<img src=x onerror=alert(1)>",
  "</script><script>alert(2)</script><!--",
  "__proto__",
  `a"b'c\\d&e=f#g%41+$(h)[i]*\u202e`,
];

/** A thousand samples. */
export const FOLDED = [
  "main;parse;lex 400",
  "main;parse 200",
  "main;render;send_[k] 100",
  "main;render;blend_[i] 80",
  "main;walk;walk;walk 120",
  "[cut: no unwind info];orphan 60",
  ...HOSTILE.map((name) => `main;${name} 10`),
  "",
].join("\n");
