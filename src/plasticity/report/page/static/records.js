// Records by name: unpacked from this file, or fetched from `plasticity view`.

const packed = embedded("records");
const MOST_KEPT = 40;
const kept = new Map();

function isHeld(name) {
  return !packed || name in packed;
}

function record(name) {
  const reading = kept.get(name) ?? (packed ? unpack(name) : download(name));
  kept.delete(name);
  kept.set(name, reading);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  reading.catch(() => kept.delete(name));
  return reading;
}

async function unpack(name) {
  if (!isHeld(name)) throw new Error("This file had no room for the whole of this game. “plasticity view” shows it.");
  const bytes = Uint8Array.from(atob(packed[name]), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function download(name) {
  const reply = await fetch(`records/${name}`).catch(() => {
    throw new Error("This could not be loaded. Is “plasticity view” still running?");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}
