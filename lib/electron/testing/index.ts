/** Fixtures for an app's own automation tests. */
export type { Question } from '../../../renderer-api/channels.js';
export { createSandboxFixture, type FixtureOptions, type SandboxFixture } from './fixture.js';
export { type LaunchOptions, launchSandboxApp, type SandboxApp } from './launch.js';
export type { Answers, StatusScript } from './script.js';
