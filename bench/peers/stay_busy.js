'use strict';
module.exports = (microseconds) => {
  for (const end = performance.now() + microseconds / 1000; performance.now() < end;);
  return microseconds;
};
