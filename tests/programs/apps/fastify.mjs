import Fastify from 'fastify';

await Fastify()
  .get('/', async () => process.env.NODE_APP_INSTANCE)
  .listen({ port: 0, host: '127.0.0.1' });
