'use strict';
const logger = require('log4js').getLogger('shop');
logger.level = 'info';
require('node:http')
  .createServer(require('./routes'))
  .listen(0, () => logger.info('open for business'));
