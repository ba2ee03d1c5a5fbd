// The files of a checkpoint's inventory, and any one of them whole.

function fileView(path, file, lines) {
  if (!file) return empty(`This checkpoint has no file “${path}”.`);
  const text = file.runs?.flatMap(([start, end]) => lines.slice(start, end)).join("");
  const why = file.binary ? "This file is not text." : "This report had no room for this file. “plasticity view” shows it.";
  return [
    html("p", { class: "muted" }, html("code", {}, path), ` ${counted(file.size, "byte")}`),
    text === undefined ? empty(why) : html("pre", { tabindex: 0 }, text),
  ];
}

async function showFiles({ lineage, t }, unlessStale) {
  const { lines, versions, checkpoints } = await unlessStale(record(`${lineage.id}/files`));
  const places = new Map(Object.entries(checkpoints[t] ?? {}));
  const [list, path] = [document.getElementById("files"), address.file];
  const paths = [...places.keys()].sort();
  redraw(list, [paths, path], () => paths.length > 0 && [
    html("h4", {}, "Read a file whole"),
    html("div", { class: "choices" }, paths.map((each) => button(
      { "aria-pressed": String(each === path), "data-key": each, click: () => change({ file: each === path ? null : each }, list) }, each,
    ))),
  ]);
  const file = versions[places.get(path)];
  redraw(document.getElementById("file"), [lineage.id, t, path, file?.size], () => path && fileView(path, file, lines));
}
