"""The page, as a file (`file`) or served live (`server`).

`layout` fills `templates/` with what the modules here work out, and `assets` packs the styles and
scripts of `static/` into it. The first screen is `answer`, `key_figures`, `status`, `caveats` and
`improvement`. Rounds, files and games are not in the HTML: the scripts ask `catalog` for them by
name, and `selection` chooses those that a file holds.

The address is the page's only state (`static/address.js`). A control never draws: it changes the
address, and `static/draw.js` does the rest. `<main>` is `aria-busy` until that is done, and each
step of a browser test waits for it, so pass any new asynchronous drawing to `busyWith`.

Text from users and models stays text. Templates escape all that they are given, the scripts build
text nodes only, and names reach Bokeh only as text glyphs, because its titles and labels read TeX.
The content security policy allows no other script and, in a file, no request.

`tests/report` needs Chromium and Firefox on `PATH`. `python -m benchmarks.report` times a
paper-sized study.
"""
