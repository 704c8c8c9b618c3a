import { test } from 'node:test';
import { js, setUpAnywhere } from './support/any-system.mjs';
import { checkSecret } from './support/secret-check.mjs';

/** Goes through the proxy if there is one. */
const CLIENT = `
  const [host, checks] = process.argv.slice(1);
  const send = (socket) => {
    const options = { socket, host: 'localhost', port: host.split(':')[1], rejectUnauthorized: checks === 'true' };
    const headers = { host, 'x-key': process.env.API_TOKEN };
    const createConnection = () => require('tls').connect(options);
    require('https').get({ createConnection, headers }, (reply) => reply.pipe(process.stdout));
  };
  const proxy = process.env.HTTPS_PROXY && new URL(process.env.HTTPS_PROXY);
  if (proxy) {
    const headers = { 'proxy-authorization': 'Basic ' + btoa(proxy.username + ':' + proxy.password) };
    require('http').request({ host: '127.0.0.1', port: proxy.port, method: 'CONNECT', path: host, headers })
      .on('connect', (_, socket) => send(socket)).end();
  } else send();`;

test('a secret reaches its host, for the command that was given it alone', (t) =>
  checkSecret(t, setUpAnywhere(t).output, (host, checks) => js(CLIENT, host, String(checks))));
