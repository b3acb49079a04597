'use strict';
require('express')()
  .get('/', (request, response) => response.send(process.env.NODE_APP_INSTANCE))
  .listen(Number(process.argv[2] ?? 0), () => {});
