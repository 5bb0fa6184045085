// Puts `expected_false`, the number of other people who would score as high, into words.

import { count, number } from "./format.js";

// What a user said needs no score: 0 for a confirmed voice, and Infinity for someone else's.
const GRADES = [
  { upTo: 0, bars: 4, label: "Confirmed" },
  { upTo: 0.001, bars: 4, label: "Very strong match" },
  { upTo: 0.01, bars: 3, label: "Strong match" },
  { upTo: 0.1, bars: 2, label: "Likely match" },
  { upTo: 1, bars: 1, label: "Possible" },
  { upTo: Number.MAX_VALUE, bars: 0, label: "Unlikely" },
  { upTo: Infinity, bars: 0, label: "Someone else" },
];
const RAREST = 10_000;

const roughly = (value) => Number(value.toPrecision(1));

export const grade = (expectedFalse) => GRADES.find(({ upTo }) => expectedFalse <= upTo);

export function chanceInSearch(expectedFalse) {
  if (expectedFalse === 0 || expectedFalse === Infinity) return "A user named this voice";
  if (expectedFalse > 0.66)
    return `About ${count(Math.max(1, roughly(expectedFalse)), "stranger")} would score this high`;
  const searches =
    expectedFalse < 1 / RAREST
      ? `under 1 search in ${number(RAREST)}`
      : `1 search in ${number(roughly(1 / expectedFalse))}`;
  return `A stranger scores this high in ${searches}`;
}

export function chanceInFeed(falseADay) {
  if (falseADay > 0.66)
    return `Expect ${count(Math.max(1, roughly(falseADay)), "false alarm")} this strong a day`;
  if (falseADay < 1 / 365) return "Expect a false alarm this strong less than once a year";
  return `Expect a false alarm this strong every ${roughly(1 / falseADay)} days`;
}
