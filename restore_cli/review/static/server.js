// Requests about this page's file.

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
export const post = (name, values = {}) => request(name, { method: "POST", body: JSON.stringify(values) });
