// The files that a user dropped or chose, as {file, name}. Inside a folder, the name is the path.

const isHidden = (name) => /(^|\/)(\.|Thumbs\.db$|desktop\.ini$)/.test(name);

export function chosenFiles(input) {
  return [...input.files]
    .filter((file) => !isHidden(file.webkitRelativePath))
    .map((file) => ({ file, name: file.webkitRelativePath || file.name }));
}

export async function droppedFiles(transfer) {
  // The items are gone after the first await.
  const items = [...transfer.items]
    .filter(({ kind }) => kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) await walk(entry, found);
    else found.push({ file, name: file.name });
  }
  return found;
}

async function walk(folder, found) {
  const reader = folder.createReader();
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) {
    for (const entry of batch.filter(({ name }) => !isHidden(name))) {
      if (entry.isDirectory) await walk(entry, found);
      else
        found.push({
          file: await new Promise((resolve, reject) => entry.file(resolve, reject)),
          name: entry.fullPath.slice(1),
        });
    }
  }
}
