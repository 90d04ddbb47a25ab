// Requests about this page's file.
import { state } from "./store.js";

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("restore review has stopped; start it again, and open the address that it prints");
  });
  if (response.ok) return response;
  throw new Error(response.status === 400 ? (await response.json()).error : await response.text());
}

function address(name, values = {}) {
  return `${name}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value !== null))}`;
}

export const getJson = async (name, values) => (await request(address(name, values))).json();
export const getBytes = async (name, values) => (await request(address(name, values))).arrayBuffer();

/** It names the recording that the page shows, so that a change is refused if another has taken its place. */
export async function post(name, values = {}) {
  const options = { method: "POST", body: JSON.stringify(values) };
  return (await request(address(name, { input: state.file.input }), options)).json();
}
