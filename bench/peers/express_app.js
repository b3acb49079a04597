'use strict';
require(process.env.EXPRESS)()
  .get('/pid', (request, response) => response.send(String(process.pid)))
  .get('/', (request, response) => response.json({ hello: 'world' }))
  .listen(process.env.PORT);
