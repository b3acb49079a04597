'use strict';
// Prints so many lines, a hundred at a time, and stays up.
const count = Number(process.env.LINES);
for (let line = 0; line < count; line += 100) {
  process.stdout.write(
    Array.from(
      { length: 100 },
      (_, index) => `GET /orders/${line + index} 200 1.5 ms - "Mozilla/5.0 (X11; Linux x86_64)"\n`,
    ).join(''),
  );
}
console.log('the last line');
setInterval(() => {}, 1000);
