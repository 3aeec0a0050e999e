// Word differences between two texts, by longest common subsequence.

// The table has a cell for each pair of words: this many take some tens of milliseconds.
const MAX_DIFF_CELLS = 4_000_000;
// Scripts that have no spaces compare by character.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+|[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{RI}\u200d\ufe0f]+|\S/gu;

/** For each text, the [start, end] ranges that the other lacks. Not `exact` when the texts were too long. */
function differences(before, after) {
  const words = [before, after].map((text) => [...text.matchAll(WORD)]);
  const ids = new Map();
  const [a, b] = words.map((matches) =>
    matches.map(([word]) => ids.get(word) ?? ids.set(word, ids.size).get(word)),
  );
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  while (a.length > start && b.length > start && a.at(-1) === b.at(-1)) a.pop(), b.pop();
  const middles = [a.slice(start), b.slice(start)];
  const exact = middles[0].length * middles[1].length <= MAX_DIFF_CELLS;
  const changed = exact ? unmatched(...middles) : middles.map((middle) => [...middle.keys()]);
  return { exact, ranges: changed.map((indexes, side) => joined(indexes, words[side].slice(start))) };
}

/** The indexes, in each list, of items outside their longest common subsequence. */
function unmatched(a, b) {
  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const [removed, added] = [[], []];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) i++, j++;
    else if (j === b.length || (i < a.length && common[(i + 1) * width + j] >= common[i * width + j + 1])) removed.push(i++);
    else added.push(j++);
  }
  return [removed, added];
}

/** Neighbouring words become one range of characters. */
function joined(indexes, words) {
  const ranges = [];
  indexes.forEach((index, at) => {
    const word = words[index];
    if (indexes[at - 1] !== index - 1) ranges.push([word.index]);
    ranges.at(-1)[1] = word.index + word[0].length;
  });
  return ranges;
}
