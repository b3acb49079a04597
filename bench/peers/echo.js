'use strict';
// What the message benchmarks share: `measure` drives any port that can post and listen.
const message = { id: 0, type: 'resize', name: 'holiday-photo.jpg', size: [1920, 1080], keep: true, q: 0.85 };

function measure(peer, post, count, inFlight) {
  return new Promise((resolve) => {
    let sent = 0;
    let received = 0;
    const send = () => {
      message.id = sent++;
      post(message);
    };
    peer.once('message', () => {
      const start = performance.now();
      peer.on('message', ({ id }) => {
        if (id !== received++) throw new Error('an echo is out of order');
        if (sent < count) send();
        if (received === count) resolve(console.log(String((count / (performance.now() - start)) * 1000)));
      });
      while (sent < inFlight) send();
    });
    post(message);
  });
}

module.exports = { measure };
