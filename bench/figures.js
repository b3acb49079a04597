'use strict';
// How a row's figures are compared. `figures` has, for each contender, its `value` and any others that it measured.
// A contender whose name starts with "Brood" is ours, one that starts with "limit" is a limit, and the rest are peers.

const format = (number) => number.toLocaleString('en-US', { maximumSignificantDigits: 3 });

const isOurs = (who) => who.startsWith('Brood');
const isPeer = (who) => !isOurs(who) && !who.startsWith('limit');

/** The best of the contenders whose names start with any of the prefixes, or with none, the best peer. */
function bestOf(row, figures, prefixes = []) {
  const isWanted = prefixes.length > 0 ? (who) => prefixes.some((prefix) => who.startsWith(prefix)) : isPeer;
  const ranked = Object.keys(figures)
    .filter(isWanted)
    .sort((a, b) => figures[b].value - figures[a].value);
  return ranked.at(row.lessIsBetter ? -1 : 0);
}

/** Above 1 if `ours` is ahead. */
const ratio = (row, figures, ours, other) =>
  (figures[ours].value / figures[other].value) ** (row.lessIsBetter ? -1 : 1);

/** A target: Brood is so many times as good as `bestOf` these. */
const times =
  (wanted, ...prefixes) =>
  (row, figures) => {
    const other = bestOf(row, figures, prefixes);
    const value = ratio(row, figures, 'Brood', other);
    return {
      wanted: `${wanted}× ${other.replace('limit: ', '')}`,
      measured: `${format(value)}×`,
      isMet: value >= wanted,
    };
  };

/** A target for one of Brood's own figures. */
const atMost =
  (wanted, field = 'value') =>
  (row, { Brood }) => ({
    wanted: `${field === 'value' ? '' : `${field} `}at most ${wanted}`,
    measured: format(Brood[field]),
    isMet: Brood[field] <= wanted,
  });

const verdicts = (row, figures) => row.targets.map((target) => target(row, figures));

module.exports = { atMost, bestOf, format, isOurs, ratio, times, verdicts };
