// The built page, for assets.h. The assembler copies each file in; no compiler has to parse it.

.macro asset symbol, file
  .section .rodata.\symbol, "a"
  .globl \symbol
  .hidden \symbol
\symbol:
  .incbin "\file"
  .byte 0
.endm

asset pilotlight_index_html, index.html
asset pilotlight_app_js, app.js
asset pilotlight_app_css, app.css
asset pilotlight_icon_svg, icon.svg
asset pilotlight_report_head_html, report-head.html

.section .note.GNU-stack, "", %progbits
