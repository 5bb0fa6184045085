// The API speaks of parameters, ids and metadata. This puts its messages in the page's words.

const FIELDS = { name: "The name", recorded_at: "The date", metadata: "A label", title: "The clip's name" };

const REWORDINGS = [
  [
    /^There is no recording with the id .*/s,
    "This recording is not in the archive. It may have been erased.",
  ],
  [/^There is no voice .*/s, "This voice is gone: its recording was erased, or its voices were found anew."],
  [/^There is no refusal .*/s, "That was dismissed already."],
  [/^No speaker is named ['"](.*)['"]\.$/s, "Nobody is named “$1”. They may have been renamed or forgotten."],
  [/^There is a speaker named ['"](.*)['"]\./s, "There is a speaker named “$1”."],
  [/^['"](.*)['"] has no samples\..*/s, "$1 has no sample to search with. Add a clip on their page."],
  [/^.* has no sample or rejection .*/s, "That was taken back already."],
  [/^The recording is not indexed: .*/s, "The recording is not indexed yet."],
  [
    /^(start \(.*\) is past the end|The audio ends before the start).*/s,
    "The part starts after the audio ends.",
  ],
  [/^end \(.*\) must come after start.*/s, "The end must come after the start."],
  [/^after must come earlier than before\./, "The last day comes before the first."],
  [/^There is no query_voice .*/s, "The audio has no such voice."],
  [/voices from model \S+ were not/, "voices from an earlier model were not"],
  [/^The speaker model was made with model .*/s, "This speaker model is from an archive with another model."],
  [/^This needs a \w+ key.*/s, "Your key does not allow that."],
  [
    /^(name|recorded_at|metadata|title)\b[^:]*: (?:String should|the year must|it cannot)?([^;]*).*/s,
    (all, field, rest) => `${FIELDS[field]} ${all.match(/should|must|cannot/)?.[0] ?? "is wrong: "}${rest}.`,
  ],
  [/^[a-z_]+(\.\S*)?: .*/s, "This address holds a value that makes no sense. It may have been cut off."],
  [/\bmetadata( keys)?\b/g, "labels"],
  [/\bMetadata\b/g, "Labels"],
  [/`([^`]*)`/g, "“$1”"],
];

export const reworded = (text) => REWORDINGS.reduce((now, [from, to]) => now.replace(from, to), text);
