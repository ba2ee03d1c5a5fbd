// Records by name: unpacked from this file, or fetched from `plasticity view`.

const packed = embedded("records");

async function record(name) {
  if (!packed) {
    const reply = await fetch(`records/${name}`);
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }
  const bytes = Uint8Array.from(atob(packed[name]), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A reader that drops an answer once a later question has been asked.
function latestOnly() {
  let asked = 0;
  return async (name) => {
    const mine = ++asked;
    const found = name && (await record(name));
    return mine === asked ? found : new Promise(() => {});
  };
}
